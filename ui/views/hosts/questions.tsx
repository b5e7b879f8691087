/** ssh's and sudo's questions, in their own words. */
import { useState } from 'preact/hooks';
import { type Question, answerQuestion } from '../../api/hosts';
import { changeHosts, questions } from '../../state/hosts';
import { attempt } from '../../state/notices';
import { Dialog } from '../kit/dialog';
import { TextField } from '../kit/form';

const ASKS_FOR_YES = /\s*\(yes\/no[^)]*\)\?\s*$/;

function QuestionDialog({ id, text, confirm }: Question) {
  const [password, setPassword] = useState('');
  const isAboutKey = ASKS_FOR_YES.test(text);
  const takesYes = isAboutKey || confirm;
  const answer = (words?: string) => changeHosts(answerQuestion(id, words));
  return (
    <Dialog
      title={isAboutKey ? 'Trust this host?' : 'Log in'}
      submit={{
        label: isAboutKey ? 'Trust and connect' : 'Continue',
        run: () => answer(takesYes ? 'yes' : password),
      }}
      onCancel={() => attempt(answer())}
    >
      <p class="question">{text.replace(ASKS_FOR_YES, '?')}</p>
      {!takesYes && (
        <TextField
          label="Password"
          isSecret
          hint="It is passed on, and not kept."
          value={password}
          onChange={setPassword}
        />
      )}
    </Dialog>
  );
}

export function Questions() {
  const first = questions.value.at(0);
  return first ? <QuestionDialog key={first.id} {...first} /> : null;
}
