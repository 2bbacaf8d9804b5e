"""What people call the parts of a handoff, in ten languages.

Phrases are separated by commas. Case, accents, plural endings and `FILLERS` do not count.
"backlog" is a weaker kind of "next": what is left, as against what comes first.
"""

FILLERS = """the a an our my this that these of for in on at to so far here now yet current
currently key main important active recent recently latest last new immediate immediately
recommended suggested proposed exact concrete overall quick brief critical major known potential
high level top primary session project today s was were been has have is are we i you it made taken
el la los las de del esta este en sesion proyecto actual clave importante principales o os as da do
nesta desta sessao projeto atual le les du des cette projet actuel actuelle cles der die das dieser
sitzung aktueller aktuelle aktuelles wichtige il della questa sessione progetto attuale текущий
текущее текущая текущие проекта сессии ключевые важные основные известные принятые"""

# A heading, a part of one, or a label that is exactly one of these.
WHOLE = {
    "next": """next, next step, next action, next task, next up, up next, what next, next priority,
        next move, next goal, next objective, next work, next focus, next time, next should,
        next best step, next best action, next iteration, next agent, next phase, next milestone,
        next plan, next prompt, next start, next todo, what do next, what comes next, do next,
        do first, first action, first step, first task, start, start next, where start, resume,
        resume point, resume from, how resume, resume instruction, resume prompt, resumption,
        continue, continue from, how continue, where continue, where resume, pick up,
        where pick up, tomorrow, proximo paso, siguiente paso, siguiente, proxima, proxima accion,
        proxima tarea, que sigue, proximo passo, proxima etapa, proxima acao, proximo, seguir,
        prochaine etape, etape suivante, prochaine, prochaine action, nachste schritte,
        nachster schritt, naechste schritte, nachste, als nachstes, nachste aufgabe,
        prossimi passi, prossimo passo, prossima, prossime attivita, следующие шаги,
        следующий шаг, следующая сессия, следующей, что дальше, дальше, далее, дальнейшие шаги,
        следующая задача, следующие задачи""",
    "backlog": """todo, to-do, todo list, what left, what left todo, left todo, what remains,
        remaining, remaining work, remaining task, remaining item, remaining step, work remaining,
        priority, pending, pending task, pending work, pending item, outstanding, outstanding work,
        outstanding task, outstanding item, open task, open item, open work, action item,
        follow up, followup, unfinished, unfinished work, incomplete, not done, what not done,
        not started, still todo, still open, what needs done, what needs be done, upcoming,
        what todo, open todo, task list, todo item, work left, task remaining, loose end,
        pending todo, priority queue, task queue, work queue,
        future work, backlog, deferred, deferred item, deferred task, pendiente, tarea pendiente,
        por hacer, que falta, pendencia, pendente, tarefa pendente, fazer, faire, reste faire,
        tache restante, offene aufgaben, offene punkte, zu tun, noch zu tun, fare, cose fare,
        что осталось, осталось, осталось сделать, что осталось сделать, что не доделано,
        что не сделано, не сделано, что нужно сделать, планы""",
    "goal": """goal, objective, intent, purpose, mission, aim, focus, work focus, task,
        original task, original request, user request, what building, what working,
        objetivo, meta, objectif, but,
        ziel, ziele, obiettivo, obiettivi, scopo, цель, цели, задача""",
    "status": """status, state, snapshot, summary, overview, tl dr, tldr, context, context note,
        situation, where, where things stand, where stand, where left off, where stopped,
        status summary, state play, progress, work progress, wip, ongoing task, ongoing work, phase,
        position, continuity, stopped,
        stage, what works, estado, resumen, contexto, situacion, resumo, situacao, etat, statut,
        contexte, stand, zustand, zusammenfassung, kontext, stato, riepilogo, contesto, статус,
        состояние, контекст, итоги, что работает""",
    "happened": """what happened, what just happened, completed, completed work, work completed,
        completed task, task completed, done, work done, what done, what did, what built,
        what changed, what shipped, what accomplished, what completed, what implemented,
        accomplished, accomplishment, achievement, change, finished, shipped, implemented,
        work log, history, completado, hecho, que se hizo, lo que se hizo, trabajo realizado,
        cambio, concluido, feito, que foi feito, realizado, fait, ce qui ete fait, termine,
        travail effectue, realise, erledigt, abgeschlossen, wurde gemacht, gemacht, anderungen,
        completato, fatto, cosa e stato fatto, lavoro svolto, сделано, что сделано, выполнено,
        что было сделано, изменения""",
    "failed": """dead end, failed, what failed, failed approach, failed approaches, failed attempt,
        failed experiment, rejected, rejected approaches, rejected alternative, won t work,
        didn t work, did not work, doesn t work, does not work, what didn t work, what did not work,
        what tried, tried, attempted approaches, do not retry, learning, lesson, lesson learned,
        learning future iteration, mistake, intento fallido, lo que no funciono, no funciono,
        descartado, que nao funcionou, tentativa falha, impasse, ce qui n pas marche, echec,
        sackgasse, sackgassen, fehlversuche, vicoli ciechi, tentativi falliti, тупики,
        что не сработало, не сработало""",
    "constraints": """constraint, rule, guideline, convention, guardrail, invariant, boundary,
        restriction, codebase pattern, do not, don t, do not touch, what not todo, non negotiable,
        avoid, things avoid, what avoid, instruction, hard rule, must not, out scope,
        permission, how work, restriccion, restricciones, regla, restricao, restricoes, regra,
        contrainte, regle, einschrankungen, regeln, vorgaben, randbedingungen, vincoli, regole,
        ограничения, правила""",
    "risks": """risk, issue, open issue, problem, blocker, blocked, blocked by, blocking, challenge,
        gotcha, caveat, pitfall, warning, concern, bug, open bug, gap, limitation, edge case,
        what not working, not working, broken, what broken, known issue, failure, failing test,
        edge case watch, watch out, risk note, tech debt, technical debt, riesgo, problema,
        problema conocido, bloqueo, risco, problema conhecido, bloqueio, risque, probleme,
        probleme connu, blocage, risiken, risiko, bekannte probleme, rischi, problemi,
        problemi noti, риски, проблемы, блокеры""",
    "decisions": """decision, decision log, decided, design choice, decisiones, decisiones tomadas,
        decisao, decisoes, decisoes tomadas, decision prise, entscheidung, entscheidungen,
        getroffene entscheidungen, decisione, decisioni, decisioni prese, решения, решение""",
    "artifacts": """artifact, artefact, file, file changed, changed file, file modified,
        modified file, file created, file touched, file updated, relevant file, uncommitted file,
        file reference, file read, required reading, read first, doc, reference, archivo,
        archivo modificado, arquivo, arquivo alterado, arquivo modificado, fichier,
        fichier modifie, dateien, geanderte dateien, file modificati, файлы, измененные файлы""",
    "unresolved": """question, open question, unresolved, unresolved question, unknown,
        open decision, pending decision, decision needed, decision pending, decision make,
        question clarification, question user, question owner, clarification needed,
        human action pending, pregunta, pregunta abierta, duda, pergunta, pergunta aberto,
        questoes aberto, questoes em aberto, pergunta em aberto, duvida, question ouverte, fragen,
        offene fragen, domande, domande aperte, вопросы, открытые вопросы""",
}

# A short heading that ends in one of these, as "Commit Guidelines" does.
ENDINGS = {
    "unresolved": "questions",
    "constraints": "constraints, guidelines, conventions, working rules, ground rules",
    "risks": "risks, blockers, gotchas, gotcha, pitfalls, pitfall, caveats, caveat, watchouts",
    "decisions": "decisions",
    "goal": "goal, goals, objective, objectives",
    "status": "status",
}

# A short heading with one of these before a noun, as "Next slice" has, is a backlog.
NEXT_WORDS = """next, siguiente, proximo, proxima, prochain, prochaine, nachste, nachster, nachstes,
    prossimo, prossima, prossimi, prossime, следующий, следующая, следующее, следующие"""
NEXT_JS = "js, auth, config, image, intl, router, app, build, dev, font, link"

# A heading that holds one of these. Chinese, Japanese and Korean are matched without spaces.
WITHIN = {
    "next": """next step, next steps, next action, next actions, next session, start here,
        resume here, s next, proximos pasos, proximos passos, prochaines etapes, nachste schritte,
        prossimi passi, proxima sesion, siguiente sesion, proxima sessao, prochaine session,
        nachste sitzung, nachste session, prossima sessione, следующую сессию, следующей сессии,
        следующие шаги, 下一步, 下步, 接下来, 接下來, 后续步骤, 後續步驟, 后续工作,
        下次, 下个会话, 次のステップ, 次のアクション, 次に, 次のタスク, 次の作業, 次回,
        次のセッション, 次の一手, 다음단계, 다음작업, 다음할, 다음세션, 다음에, 다음스텝""",
    "unresolved": """open questions, 待确认, 待確認, 待定, 未决, 开放问题, 疑问, 未解決の質問, 未決,
        質問, 要確認, 질문, 미결""",
    "backlog": """s left, remaining work, 待办, 待辦, 未完成, 待完成, 剩余, 残タスク, 残作業, 残り,
        未完了, 今後, やること, 할일, 남은, 미완료""",
    "failed": """dead ends, failed approaches, lessons learned, didn t work, did not work, 失败,
        踩坑, 教训, 失敗, うまくいかなかった, 실패""",
    "constraints": """not to touch, not touch, not modify, not to do, session rules,
        ground rules, standing rules, hard rules, 约束, 約束, 限制, 规则, 規則,
        禁止, 制約, ルール, 제약, 규칙, 금지""",
    "risks": """known issues, known problems, known bugs, 风险, 風險, 问题, 問題, 注意, 阻塞,
        リスク, 課題, 気をつけ, 気を付け, 위험, 리스크, 이슈, 문제, 주의""",
    "decisions": "decisions made, 决策, 決策, 决定, 決定, 결정",
    "artifacts": """key files, files changed, files modified, files created, 关键文件, 相关文件,
        重要文件, 修改的文件, 文件清单, ファイル, 파일""",
    "happened": """what was done, what shipped, what was built, what we did, 已完成, 完成的,
        本次完成, 完了, やったこと, 実施, 完成内容, 완료, 한일, 작업내용""",
    "goal": "目标, 目標, 目的, ゴール, 목표, 목적",
    "status": "状态, 狀態, 现状, 进度, 状態, 状況, 現状, 進捗, ステータス, 상태, 현황, 상황",
}

# What marks a sentence that forbids something.
FORBIDDING = (
    r"(^|[,;:—] \W{0,2})(do not|don['’]t|never|avoid)\b|\b(must|should) (not|never)\b"
    r"|^(nunca|no (?!hay)\w+[aei]r|não \w+[aei]r|ne (pas|jamais)"
    r"|niemals|non \w+[aei]re|не \w+ть|нельзя|никогда)\b|^(不要|禁止|切勿|请勿|不得)"
    r"|(ないこと|ないでください|禁止|하지 말 것|하지 마세요|금지)\W*$"
)

# A heading or label that turns what stands under it into a prohibition.
NEGATING = (
    r"\b(not|don['’]?ts?|never|avoid|forbidden|prohibited|out of scope|off.limits|nunca|evitar"
    r"|prohibido|não|pas|jamais|nicht|niemals|не|нельзя)\b|禁止|不要|ない|금지"
)

NONE = """none, n a, nothing, no, nil, none yet, none so far, none known, none at present,
    none currently, none identified, nothing yet, none at this time, none at the moment,
    no blockers, no known issues, no open questions, ninguno, ninguna, nada, nenhum, nenhuma,
    aucun, aucune, rien, keine, nichts, nessuno, nessuna, нет, отсутствуют, 无, 無, 暂无, なし,
    特になし, 없음"""
